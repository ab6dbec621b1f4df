{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE ExistentialQuantification #-}
{-# LANGUAGE MagicHash #-}
{-# LANGUAGE UnboxedTuples #-}
{-# OPTIONS_GHC -O0 #-}

-- | Values for the tests of text forms. Each line before "ready" is a name, a root, and for some
-- what GHC itself says of the value.
module Main (main, add3, mixed, collected) where

import Control.Concurrent
import Control.DeepSeq (NFData, force)
import Control.Exception (evaluate)
import Control.Monad
import Data.Array (elems, listArray, (!))
import Data.Bits (shiftR, xor)
import qualified Data.ByteString.Char8 as Bytes
import qualified Data.ByteString.Lazy.Char8 as LazyBytes
import qualified Data.ByteString.Short as Short
import Data.ByteString.Unsafe (unsafePackAddressLen)
import Data.Char (chr, isPrint)
import Data.Complex (Complex (..))
import Data.IORef
import Data.Int
import Data.List.NonEmpty (NonEmpty (..))
import qualified Data.Map.Strict as Map
import Data.Ratio ((%))
import qualified Data.Text as Text
import qualified Data.Text.Lazy as LazyText
import Data.Word
import Foreign.ForeignPtr (mallocForeignPtrBytes)
import Foreign.Marshal.Alloc (mallocBytes)
import Foreign.Ptr (ptrToIntPtr)
import Foreign.StablePtr
import GHC.Conc
import GHC.Exts (Array#, Int (..), Int#, newArray#, unsafeFreezeArray#, (+#))
import GHC.Exts.Heap
import GHC.Float (castWord32ToFloat, castWord64ToDouble)
import GHC.IO (IO (..))
import Numeric.Natural (Natural)
import System.IO
import System.IO.Unsafe (unsafePerformIO)
import System.Mem (performGC)
import System.Mem.Weak (mkWeakPtr)

data Tree = Leaf | Node !Tree !Int !Tree

data Operators = !Int :<&> !Operators | Int# :| !Int | Stop

data Showable = forall a. Show a => Showable a

data Frozen a = Frozen (Array# a)

data Vertex = Vertex Int# Vertex Vertex

add3 :: Int -> Int -> Int -> Int
add3 x y z = x + y + z

mixed :: Int -> Int# -> Char -> Int -> Int
mixed x y _ z = x + I# y + z

-- | Hides a function's arity, so that giving it too few arguments makes a PAP.
unknown :: a -> a
unknown function = function
{-# NOINLINE unknown #-}

collected :: [Int]
collected = [1 .. 1000]

stable :: a -> IO String
stable value = ("sp:" ++) . show . toInteger . ptrToIntPtr . castStablePtrToPtr <$> newStablePtr value

lazy :: String -> a -> IO ()
lazy name value = stable value >>= \root -> putStrLn (name ++ " " ++ root)

whnf :: String -> a -> IO ()
whnf name value = evaluate value >>= lazy name

deep :: NFData a => String -> a -> IO ()
deep name = whnf name . force

frozen :: Int -> a -> IO (Frozen a)
frozen (I# size) value = IO $ \s -> case newArray# size value s of
  (# t, array #) -> case unsafeFreezeArray# array t of (# u, done #) -> (# u, Frozen done #)

plain :: IO ()
plain = do
  deep "sized" (-3 :: Int8, -300 :: Int16, minBound :: Int32, 255 :: Word8, maxBound :: Word64)
  deep "big" (2 ^ (100 :: Int) :: Integer, Just (-(2 ^ (64 :: Int)) :: Integer), 7 :: Natural)
  deep "natural" (2 ^ (64 :: Int) :: Natural)
  deep "floating" (3.14 :: Double, 1.0e-9 :: Double, 0.1 :: Float, Just (-0.0 :: Double))
  deep "chars" ('\t', 'é', '\'', '"', '\8232')
  deep "constructors" (Nothing :: Maybe (), Just (-3 :: Int), Just (Just ()), (1 :: Int, "fo"))
  whnf "tree" (Node (Node Leaf 1 Leaf) 2 Leaf)
  whnf "operators" (1 :<&> ((-2) :<&> (5# Main.:| 6)))
  deep "ratio" (Just (1 % 2 :: Rational), [1 :+ (-2) :: Complex Double])
  deep "nonempty" (Just 'a' Data.List.NonEmpty.:| [Nothing])
  deep "map" (Map.fromList (zip [1 :: Int ..] "abc"))
  deep "lists" ([1, -2, 3 :: Int], "a\"b\n", [[], [()]], "\SO\&H\1234\&5\200\&9\133\&1")
  deep "markup" "<b>&amp;|{\"}\n\ESC[31m\8238"
  -- A block of this size gets a mapping of its own, far above 2^32.
  mallocBytes (64 * 1024 * 1024) >>= whnf "pointer"
  whnf "dictionary" (Showable 'x')

buffers :: IO ()
buffers = do
  let secret = Bytes.pack "hello world, hush-hush"
  deep "slice" (Bytes.take 5 (Bytes.drop 6 secret))
  deep "slices" (take 2 (Bytes.words secret))
  deep "nobytes" Bytes.empty
  deep "binary" (Bytes.pack "\0\200\&1\255")
  unsafePackAddressLen 7 "literal"# >>= deep "literal"
  deep "chunks" (LazyBytes.fromChunks (map Bytes.pack ["foo", "bar"]))
  deep "text" (Text.pack "hello")
  deep "unicode" (Text.pack "é\0\128512")
  deep "lazytext" (LazyText.fromChunks (map Text.pack ["foo", "bar"]))
  deep "short" (Short.toShort (Bytes.pack "hello"))
  deep "manychunks" (LazyBytes.fromChunks [Bytes.pack ("chunk" ++ show n) | n <- [1 .. 400 :: Int]])
  deep "longbytes" (Bytes.replicate 200000 'x')

untilBlocked :: ThreadId -> IO ()
untilBlocked thread = do
  status <- threadStatus thread
  when (status == ThreadRunning) (yield >> untilBlocked thread)

blocked :: IO () -> IO String
blocked action = do
  thread <- forkIO action
  untilBlocked thread
  pure (drop (length "ThreadId ") (show thread))

mutable :: IO ()
mutable = do
  let !answer = 42 :: Int
  newMVar answer >>= lazy "mvar"
  newIORef answer >>= lazy "ioref"
  newTVarIO answer >>= lazy "tvar"
  frozen 3 answer >>= lazy "array"
  frozen 100000 answer >>= lazy "longarray"
  mkWeakPtr add3 Nothing >>= lazy "weak"
  mallocForeignPtrBytes 16 >>= whnf "foreign"
  channel <- newChan
  mapM_ (evaluate >=> writeChan channel) [1 .. 200 :: Int]
  whnf "channel" channel
  gate <- newEmptyMVar
  lazy "gate" gate
  waiters <- replicateM 2 (blocked (takeMVar gate))
  putStrLn ("waiters " ++ unwords waiters)
  flag <- newTVarIO False
  lazy "flag" flag
  blocked (atomically (readTVar flag >>= \set -> unless set retry)) >>= putStrLn . ("watcher " ++)
  never <- newEmptyMVar
  _ <- newStablePtr never
  let running = unsafePerformIO (takeMVar never) + answer
  lazy "running" running
  blocked (void (evaluate running)) >>= putStrLn . ("runner " ++)
  let suspended = unsafePerformIO (takeMVar never) + answer
  lazy "suspended" suspended
  interrupted <- forkIO (void (evaluate suspended))
  untilBlocked interrupted
  killThread interrupted

sharing :: IO ()
sharing = do
  let !seven = Just $! (7 :: Int)
      ones = 1 : ones :: [Int]
  thousand <- evaluate (read "1000" :: Int)
  deep "pair" (seven, seven)
  deep "thousands" (thousand, thousand, 5 :: Int, 5 :: Int, (), ())
  whnf "ones" ones
  rest <- evaluate (force [3, 4 :: Int])
  deep "front" (1 : 2 : rest)
  lazy "rest" rest
  suffix <- evaluate (force "cd")
  deep "suffixes" ('a' : 'b' : suffix, suffix)
  deep "fan" (replicate 200 seven)
  deep "thousand" [1 .. 1000 :: Int]
  deep "endless" [1 .. 20000 :: Int]
  deep "tenthousand" [1 .. 10000 :: Int]
  deep "records" (listArray (1, 200 :: Int) [Just (Just n) | n <- [1 :: Int ..]])
  deep "longstring" (replicate 5000 'z')
  common <- evaluate (force [1 .. 500 :: Int])
  deep "joined" (replicate 400 0 ++ common, replicate 300 1 ++ common)
  let ring = [1 .. 1000 :: Int] ++ ring
  _ <- evaluate (sum (take 1001 ring))
  lazy "ring" ring
  whnf "deep" (foldr (Node Leaf) Leaf [1 .. 20000])

functions :: IO Int
functions = do
  thousand <- evaluate (read "1000" :: Int)
  let thunk = thousand * 2 + thousand
      !(I# unboxed) = thousand
  lazy "thunk" thunk
  whnf "twice" (thunk, thunk)
  whnf "pap" (unknown add3 1)
  whnf "mixed" (unknown mixed 1 2# 'c')
  whnf "static" add3
  whnf "lambda" (\(I# x) -> I# (x +# unboxed))
  negative <- evaluate (-2)
  whnf "unfinished" (1 : negative : replicate thousand (3 :: Int))
  foldM (\total x -> x `seq` pure (total + x)) 0 [1 .. 500 :: Int] >>= lazy "chain"
  pure thunk

-- | SplitMix64.
randoms :: Word64 -> [Word64]
randoms = map (scramble 31 1 . scramble 27 0x94d049bb133111eb . scramble 30 0xbf58476d1ce4e5b9) . steps
  where
    steps = drop 1 . iterate (+ 0x9e3779b97f4a7c15)
    scramble bits factor z = (z `xor` (z `shiftR` bits)) * factor

shown :: (NFData a, Show a) => a -> IO ()
shown value = do
  root <- evaluate (force value) >>= stable
  putStrLn ("show " ++ root ++ " " ++ show value)

againstShow :: IO ()
againstShow = do
  let some seed count f = map f (take count (randoms seed))
      -- heapvis shows printable Unicode as itself, and its tables may be newer than GHC's.
      character :: Word64 -> Char
      character word = head [c | c <- [chr (fromIntegral (word `mod` 176)), '\SO'], c < '\160']
      chunks = takeWhile (not . null) . map (take 9) . iterate (drop 9)
  shown (some 1 3000 castWord64ToDouble)
  shown (some 2 3000 (castWord32ToFloat . fromIntegral))
  shown (some 3 1000 (\word -> fromIntegral (word `mod` 100000) / 100 :: Double))
  shown (concat [[2 ^^ n, 10 ^^ n] | n <- [-1080 .. 1030 :: Int]] ++ [0 / 0, 1e23, 5e-324 :: Double])
  shown (concat [[2 ^^ n, 10 ^^ n] | n <- [-150 .. 130 :: Int]] :: [Float])
  shown (some 4 500 (\w -> (fromIntegral w :: Int, fromIntegral w :: Int8, fromIntegral w :: Word16)))
  shown (some 5 200 (\w -> Just (toInteger (fromIntegral w :: Int64) ^ (1 + w `mod` 12))))
  shown (map Just (filter (\c -> c < '\128' || not (isPrint c)) ['\0' .. '\255']))
  shown (chunks (some 6 9000 character))

-- | A random graph, with the number of its vertices that are reached, and that are shared.
graph :: Word64 -> IO ()
graph seed = do
  let size = 1 + fromIntegral (seed * 7 `mod` 90)
      picks = map (fromIntegral . (`mod` fromIntegral size)) (randoms seed)
      edges = listArray (0, size - 1) (zip picks (drop size picks))
      vertex n@(I# label) = let (a, b) = edges ! n in Vertex label (vertices ! a) (vertices ! b)
      vertices = listArray (0, size - 1) (map vertex [0 .. size - 1])
      targets n = let (a, b) = edges ! n in [a, b]
      reach seen n = if n `elem` seen then seen else foldl reach (n : seen) (targets n)
      reached = reach [] 0
      uses = Map.fromListWith (+) [(n, 1 :: Int) | n <- concatMap targets reached, n /= 0]
  forM_ (elems vertices) $ \(Vertex _ a b) -> evaluate a >> evaluate b
  root <- evaluate (vertices ! 0) >>= stable
  putStrLn (unwords ["graph", root, show (length reached), show (Map.size (Map.filter (> 1) uses))])

-- | What ghc-heap finds from a value, breadth first: each closure's type, pointer count and words.
census :: [Box] -> [Box] -> IO [String]
census _ [] = pure []
census seen (box : rest) = do
  known <- or <$> mapM (areBoxesEqual box) seen
  if known
    then census seen rest
    else do
      closure <- getBoxedClosureData box
      let kind = tipe (info closure)
          pointers = [p | kind /= FUN_STATIC, p <- allClosures closure]
          fields = case closure of
            ConstrClosure {name = n} | n `elem` ["[]", "Leaf", "Tip", "END_TSO_QUEUE"] -> [n]
            ConstrClosure {name = n, dataArgs = ws} -> n : map show ws
            ThunkClosure {dataArgs = ws} -> map show ws
            FunClosure {dataArgs = ws} | kind /= FUN_STATIC -> map show ws
            _ -> []
      (unwords (show kind : show (length pointers) : fields) :) <$> census (box : seen) (rest ++ pointers)

againstGhcHeap :: IO ()
againstGhcHeap = do
  number <- evaluate (read "1000" :: Int)
  let !(I# unboxed) = number
  table <- evaluate (force (Map.fromList (zip [number ..] [[0.5 :: Double], [], [-1]])))
  other <- evaluate (force (Map.fromList (zip [998 .. 1003 :: Int] (map Just [number ..]))))
  cells <- (,,) <$> newMVar number <*> newIORef other <*> frozen 2 number
  let !tree = Node Leaf number (Node Leaf (-number) Leaf)
      value = (table, cells, tree, number * 3, \(I# x) -> I# (x +# unboxed) + number, Short.empty)
  root <- evaluate value >>= stable
  replicateM_ 3 performGC
  census [] [asBox value] >>= mapM_ (\line -> putStrLn ("closure " ++ line))
  putStrLn ("compared " ++ root)

isThunk :: a -> IO Bool
isThunk value = do
  closure <- getClosureData value
  pure (case closure of ThunkClosure {} -> True; _ -> False)

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  _ <- evaluate (sum collected)
  sequence_ [plain, buffers, mutable, sharing, againstShow, mapM_ graph [1 .. 60]]
  thunk <- functions
  againstGhcHeap
  freed <- newStablePtr ()
  putStrLn ("freed sp:" ++ show (toInteger (ptrToIntPtr (castStablePtrToPtr freed))))
  freeStablePtr freed
  performGC
  putStrLn "ready"
  requests <- lines <$> getContents
  forM_ requests $ \request -> do
    when (request == "force") (void (evaluate thunk))
    when (request == "collect") performGC
    isThunk thunk >>= \still -> putStrLn (if still then "unevaluated" else "evaluated")
