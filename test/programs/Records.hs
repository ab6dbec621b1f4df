{-# LANGUAGE CPP, GADTs, MagicHash, UnboxedSums, UnboxedTuples #-}

-- | Values whose text forms depend on constructor layouts. It prints a name and a root for each.
module Main (main) where

import Control.Concurrent.MVar
import Control.Exception (evaluate)
import Control.Monad
import Data.Array.IO (IOUArray, newListArray, writeArray)
import Data.Array.Unboxed (Array, UArray, listArray)
import qualified Data.ByteString.Char8 as Bytes
import Data.IORef
import qualified Data.IntMap as IntMap
import qualified Data.Map as Map
import qualified Data.Sequence as Seq
import qualified Data.Set as Set
import qualified Data.Text as Text
import qualified Data.Text.Lazy as Lazy
import Foreign
import GHC.Exts (Double#, Float#, Int#)
import System.IO
import System.Mem (performMajorGC)

#ifdef VERSION_vector
import qualified Data.HashSet as HashSet
import Data.Primitive.PrimArray (PrimArray, primArrayFromList)
import qualified Data.Vector as Boxed
import qualified Data.Vector.Storable as Storable
import qualified Data.Vector.Unboxed as Unboxed
#endif

data Item = Item {sku :: {-# UNPACK #-} !Text.Text, price :: !Double, grade :: !Char, gift :: Bool}

newtype Age = Age Int

data Point = Point {x :: !Int, y :: !Float}

data Account = Account
  { age :: !Age,
    position :: {-# UNPACK #-} !Point,
    token :: {-# UNPACK #-} !Bytes.ByteString,
    balance :: !(IORef Int),
    handle :: !(Ptr ())
  }

data Small = Small !Word8 !Int16 !Float

data Wide = Wide !Int !Int !Int !Int !Int !Int !Int !Int !Int !Int !Int

data Unlifted = Unlifted (# Int#, Float# #) (# Int | Double# #)

data Counter = Counter Int#

data Equal a b where Same :: Equal a a

data Labelled = forall a. Show a => Labelled {label :: a}

data Arrays = Arrays {doubles :: UArray Int Double, flags :: {-# UNPACK #-} !(UArray Int Bool)}

data Histogram = Histogram {buckets :: IOUArray Int Word16}

data Series a = Series {samples :: [Maybe a]}

newtype Sensors = Sensors (Series (UArray Int Float))

data Station = Station {sensors :: Sensors}

#ifdef VERSION_vector
data Vectors = Vectors
  { prices :: !(Unboxed.Vector Double),
    stored :: {-# UNPACK #-} !(Storable.Vector Int16),
    boxed :: {-# UNPACK #-} !(Boxed.Vector Int),
    pairs :: Unboxed.Vector (Int, Char),
    members :: HashSet.HashSet Int
  }

data Samples = Samples {levels :: !(PrimArray Int16), weights :: PrimArray Float}
#endif

-- | Keeps the optimizer from making its result a static closure.
opaque :: a -> a
opaque value = value
{-# NOINLINE opaque #-}

printRoot :: String -> a -> IO ()
printRoot name value = do
  pointer <- newStablePtr =<< evaluate value
  putStrLn (name ++ " sp:" ++ show (castStablePtrToPtr pointer `minusPtr` nullPtr))
{-# NOINLINE printRoot #-}

-- | Evaluates a value as far as `show` does.
forced :: Show a => a -> IO a
forced value = evaluate (length (show value)) >> evaluate value

main :: IO ()
main = do
  -- Fills the nursery with non-zero bytes, which the padding of later closures inherits.
  _ <- evaluate (length (show (product [1 .. opaque 5000 :: Integer])))
  printRoot "item" (Item (Text.pack "sku-2") (opaque 3) 'A' True)
  reference <- newIORef 42
  printRoot "account" (Account (Age (opaque 36)) (Point (-1) 0.5) (Bytes.pack "abc") reference nullPtr)
  printRoot "small" (Small (opaque 80) (-2) 1.5)
  printRoot "unlifted" (opaque Unlifted (# 1#, 2.5# #) (# | 0.25## #))
  printRoot "wide" (Wide 1 2 3 4 5 6 7 8 9 10 (-11))
  printRoot "counter" (Counter 7#)
  printRoot "proof" (opaque (\() -> Same) () :: Equal Int Int)
  printRoot "labelled" (Labelled 'x')

  reals <- forced (listArray (1, 3) [17.5, 18.25, opaque 19.99])
  printRoot "arrays" (Arrays reals (listArray (0, 2) [True, False, opaque True]))
  printRoot "untyped" reals
  counts <- newListArray (0, 1) [1, 2]
  printRoot "histogram" (Histogram counts)
  series <- forced [Nothing, Just (listArray (0, 0) [opaque 0.5])]
  printRoot "station" (Station (Sensors (Series series)))

  let pending = opaque 1000 + 1 :: Int
  names <- forced (Map.fromList [(key, show key) | key <- [1 .. opaque 2 :: Int]])
  printRoot "map" names
  printRoot "lazymap" (Map.singleton 'k' pending)
  printRoot "nested" =<< forced (Just (IntMap.fromList [(-1, Set.fromList "ab"), (2, Set.empty)]))
  printRoot "sequence" =<< forced (Seq.fromList [1 .. opaque 3 :: Int])
  printRoot "array" =<< forced (listArray ('a', 'b') [opaque 1, 2] :: Array Char Int)
  printRoot "large" =<< forced (Map.fromList [(key, Just key) | key <- [1 .. opaque 1000 :: Int]])
  chunk <- evaluate (Text.pack "foo")
  printRoot "index" =<< forced (Map.singleton chunk (Just chunk))
  printRoot "stream" (Lazy.fromChunks (chunk : opaque (replicate pending chunk)))
  printRoot "mutable" =<< newMVar names
#ifdef VERSION_vector
  unboxed <- forced (Unboxed.slice 1 3 (opaque (Unboxed.fromList [1, 17.5, 18.25, 19.99, 5])))
  tuples <- forced (opaque (Unboxed.fromListN 1 [(1, 'a')]))
  elements <- forced (Boxed.slice 1 2 (opaque (Boxed.fromList [1, 2, 3, 4])))
  set <- forced (HashSet.singleton (opaque 5))
  printRoot "vectors" (Vectors unboxed (Storable.fromList [-1, opaque 2]) elements tuples set)
  floats <- forced (primArrayFromList [opaque 0.5])
  printRoot "samples" (Samples (primArrayFromList [-1, 2, opaque 300]) floats)
#endif
  putStrLn "ready" >> hFlush stdout
  requests <- lines <$> getContents
  forM_ requests $ \request -> do
    if request == "write" then writeArray counts 1 9 else performMajorGC
    putStrLn "done" >> hFlush stdout
