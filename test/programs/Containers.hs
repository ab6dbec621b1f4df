{-# LANGUAGE CPP #-}

-- | Containers of every kind. For each it prints a name, a root, its length, and `show` of its
-- entries, as the container's own library computes them.
module Main (main) where

import Control.Concurrent
import Control.Concurrent.STM
import Control.DeepSeq
import Control.Exception (evaluate)
import Control.Monad
import qualified Data.Array as Array
import Data.Array.IO (IOArray, IOUArray, newListArray)
import qualified Data.Array.Unboxed as Unboxed
import Data.Foldable (toList)
import qualified Data.IntMap as IntMap
import qualified Data.IntSet as IntSet
import qualified Data.Map as Map
import qualified Data.Sequence as Seq
import qualified Data.Set as Set
import Foreign hiding (void)
import GHC.Conc (BlockReason (..), ThreadStatus (..), threadStatus)
import System.IO
import System.Mem (performMajorGC)

#ifdef VERSION_vector
import qualified Data.HashMap.Strict as HashMap
import qualified Data.HashSet as HashSet
import Data.Hashable (Hashable (..))
import qualified Data.Primitive as Primitive
import qualified Data.Vector as Vector
import qualified Data.Vector.Storable as Storable
import qualified Data.Vector.Unboxed as UnboxedVector
import GHC.Exts (fromList)
#endif

printRoot :: String -> a -> String -> IO ()
printRoot name value details = do
  pointer <- newStablePtr =<< evaluate value
  putStrLn (unwords [name, "sp:" ++ show (castStablePtrToPtr pointer `minusPtr` nullPtr), details])
{-# NOINLINE printRoot #-}

printEntries :: Show entry => String -> a -> [entry] -> IO ()
printEntries name value entries = printRoot name value (show (length entries) ++ " " ++ show entries)

printContainer :: (NFData a, Show entry) => String -> (a -> [entry]) -> a -> IO ()
printContainer name getEntries value = printEntries name (force value) (getEntries value)

-- | Pseudo-random and evaluated. Even seeds give a dense range, and odd ones all 64 bits.
makeNumbers :: Int -> Int -> [Int]
makeNumbers seed count = force (map scale (take count (iterate step (step seed))))
  where
    step state = state * 6364136223846793005 + 1442695040888963407
    scale number = if even seed then number `shiftR` 54 else number
{-# NOINLINE makeNumbers #-}

printPureContainers :: String -> [Int] -> IO ()
printPureContainers suffix numbers = do
  let pairs = zip numbers [1 :: Int ..]
      bounds = (1, length numbers)
      (front, back) = splitAt (length numbers `div` 3) numbers
  printContainer ("list" ++ suffix) id numbers
  printContainer ("Map" ++ suffix) Map.toList (Map.fromList pairs)
  printContainer ("Set" ++ suffix) Set.toList (Set.fromList numbers)
  printContainer ("IntMap" ++ suffix) IntMap.toList (IntMap.fromList pairs)
  printContainer ("IntSet" ++ suffix) IntSet.toList (IntSet.fromList numbers)
  printContainer ("Seq" ++ suffix) toList (foldl (Seq.|>) mempty front <> Seq.fromList back)
  printContainer ("Array" ++ suffix) toList (Array.listArray bounds numbers)
  printEntries ("Array.unboxed" ++ suffix) (Unboxed.listArray bounds numbers :: Unboxed.UArray Int Int) numbers
  printEntries
    ("Array.bits" ++ suffix)
    (Unboxed.listArray bounds (map (> 0) numbers) :: Unboxed.UArray Int Bool)
    (map (fromEnum . (> 0)) numbers)

printMutableContainers :: String -> [Int] -> IO ()
printMutableContainers suffix numbers = do
  let bounds = (1, length numbers)
      (front, back) = splitAt (length numbers `div` 3) numbers
      printQueue name create write unget = do
        queue <- create
        mapM_ (write queue $!) back >> mapM_ (unget queue $!) (reverse front)
        printEntries (name ++ suffix) queue numbers
      printTransactional name create write unget =
        printQueue name create ((atomically .) . write) ((atomically .) . unget)
  boxed <- newListArray bounds numbers :: IO (IOArray Int Int)
  printEntries ("Array.mutable" ++ suffix) boxed numbers
  unboxed <- newListArray bounds numbers :: IO (IOUArray Int Int)
  printEntries ("Array.mutable-unboxed" ++ suffix) unboxed numbers
  channel <- newChan
  writeList2Chan channel (0 : numbers) >> void (readChan channel)
  printEntries ("Chan" ++ suffix) channel numbers
  printTransactional "TChan" newTChanIO writeTChan $ \queue item ->
    unGetTChan queue item >> void (peekTChan queue) -- Evaluates the new cell.
  printTransactional "TQueue" newTQueueIO writeTQueue unGetTQueue
  printTransactional "TBQueue" (newTBQueueIO 5000) writeTBQueue unGetTBQueue

printLibraryContainers :: String -> [Int] -> IO ()
printLibraryCases :: IO ()
#ifdef VERSION_vector
newtype Colliding = Colliding Int deriving (Eq)

instance Hashable Colliding where
  hashWithSalt _ (Colliding number) = number `mod` 7

printLibraryContainers suffix numbers = do
  let count = length numbers
      padded = [1, 2, 3] ++ numbers ++ [4, 5]
      colliding = HashMap.fromList (zip (map Colliding numbers) numbers)
  printContainer ("HashMap" ++ suffix) HashMap.toList (HashMap.fromList (zip numbers [1 :: Int ..]))
  printEntries ("HashMap.colliding" ++ suffix) colliding [(key, value) | (Colliding key, value) <- HashMap.toList colliding]
  printContainer ("HashSet" ++ suffix) HashSet.toList (HashSet.fromList numbers)
  printContainer ("Vector" ++ suffix) toList (Vector.slice 3 count (makeOpaque (Vector.fromList padded)))
  printEntries ("Vector.unboxed" ++ suffix) (UnboxedVector.slice 3 count (makeOpaque (UnboxedVector.fromList padded))) numbers
  printEntries ("Vector.storable" ++ suffix) (Storable.slice 3 count (makeOpaque (Storable.fromList padded))) numbers
  buffer <- newForeignPtr finalizerFree =<< newArray padded
  printEntries ("Vector.foreign" ++ suffix) (Storable.unsafeFromForeignPtr buffer 3 count) numbers
  mutable <- UnboxedVector.thaw (UnboxedVector.fromList numbers)
  printEntries ("Vector.mutable" ++ suffix) mutable numbers
  printContainer ("Array.primitive" ++ suffix) toList (fromList numbers :: Primitive.Array Int)
  printContainer ("Array.small" ++ suffix) toList (fromList numbers :: Primitive.SmallArray Int)

data Table = Table {-# UNPACK #-} !Int {-# UNPACK #-} !(Vector.Vector Int)

printLibraryCases = do
  printRoot "large-hash-map" (HashMap.fromList (zip [1 .. 9758 :: Int] (repeat ()))) ""
  printRoot "tuple-vector" (UnboxedVector.fromList (zip [1 .. 5 :: Int] "abcde")) ""
  printRoot "unpacked-vector" (Table 7 (force (Vector.drop 1 (makeOpaque (Vector.fromList [1 .. 4]))))) ""
  putStrLn ("vector-unit vector-" ++ VERSION_vector)
#else
printLibraryContainers _ _ = return ()
printLibraryCases = return ()
#endif

-- | Keeps the optimiser from evaluating or fusing its argument.
makeOpaque :: a -> a
makeOpaque value = value
{-# NOINLINE makeOpaque #-}

forkBlockedReader :: Chan Int -> IO ()
forkBlockedReader channel = do
  thread <- forkIO (void (readChan channel))
  let waitUntilBlocked = do
        status <- threadStatus thread
        unless (status == ThreadBlocked BlockedOnMVar) (yield >> waitUntilBlocked)
  waitUntilBlocked

printSpecialCases :: IO ()
printSpecialCases = do
  let lazyList = makeOpaque (iterate (+ 1) (1 :: Int))
      cyclicList = makeOpaque (cycle [1, 2, 3 :: Int])
      lazySequence = foldl (Seq.|>) mempty (makeOpaque [1 .. 100 :: Int])
  _ <- evaluate (force (take 3 lazyList, take 7 cyclicList))
  printRoot "lazy-list" lazyList ""
  printRoot "cyclic-list" cyclicList ""
  printRoot "lazy-sequence" (Seq.mapWithIndex const (force lazySequence)) ""
  printRoot "shared-sequence" (Seq.replicate (2 ^ (40 :: Int)) ()) ""
  printRoot "not-a-container" (Just 'x') ""

  -- The first read moves the written items to the other list, as a thunk.
  queue <- newTBQueueIO 10
  mapM_ (atomically . writeTBQueue queue) (makeNumbers 0 5)
  _ <- atomically (readTBQueue queue)
  printRoot "lazy-queue" queue ""

  idle <- newChan
  forkBlockedReader idle
  printRoot "idle-channel" idle ""
  broadcast <- newBroadcastTChanIO :: IO (TChan Int)
  printRoot "broadcast-channel" broadcast ""

main :: IO ()
main = do
  forM_ (zip [0 ..] [0, 1, 2, 3, 9, 33, 70, 200, 1000, 1001]) $ \(seed, count) ->
    forM_ [printPureContainers, printMutableContainers, printLibraryContainers] $ \printAll ->
      printAll ('.' : show seed) (makeNumbers seed count)
  printSpecialCases
  printLibraryCases
  putStrLn "ready" >> hFlush stdout
  _ <- getLine
  performMajorGC
  putStrLn "collected" >> hFlush stdout
  void isEOF
