{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE CPP #-}

-- | Live values that are adjacent to dead data: in their padding, and outside their slices.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad
import qualified Data.ByteString.Char8 as B
import qualified Data.ByteString.Unsafe as B
import qualified Data.Map.Strict as Map
import qualified Data.Text as Text
import qualified Data.Vector.Storable as Storable
import qualified Data.Vector.Unboxed as Unboxed
import Foreign hiding (void)
import Foreign.C.String (newCStringLen)
import System.Environment (getArgs)
import System.IO
import System.Mem

-- | A Float has padding with every GHC, and a Word8 from GHC 9.2.
data Sensor = Sensor {channel :: !Word8, serial :: !Int, celsius :: !Float} | NoSensor

#if __GLASGOW_HASKELL__ >= 906
#define UNPACK_SUM {-# UNPACK #-}
#else
#define UNPACK_SUM
#endif

data Sample = Sample UNPACK_SUM !Measurement | NoSample

data Trailer = Trailer {-# UNPACK #-} !B.ByteString | NoTrailer

data Measurement = Coarse !Float | Fine !Double

data Packet = Packet
  { title :: {-# UNPACK #-} !Text.Text,
    header :: {-# UNPACK #-} !B.ByteString,
    body :: {-# UNPACK #-} !B.ByteString,
    weights :: {-# UNPACK #-} !(Unboxed.Vector Word64),
    counts :: !(Storable.Vector Word64),
    foreignCounts :: {-# UNPACK #-} !(Storable.Vector Word32),
    trailer :: UNPACK_SUM !Trailer,
    sensors :: !(Map.Map Int Sensor)
  }

-- | Eight ASCII characters, computed so that the executable does not contain them.
makeSecret :: String -> Word64
makeSecret = foldl (\word c -> word * 256 + fromIntegral (fromEnum c)) 0
{-# NOINLINE makeSecret #-}

-- | Leaves "QZQZQZQZ" in every word of the nursery that is not a header.
fillNursery :: IO ()
fillNursery = do
  forM_ [1 .. 40000] $ \i ->
    evaluate (Unboxed.replicate (100 + i `mod` 2) (makeSecret (take 8 (cycle "ZQ"))))
  performMinorGC

makeSensor :: Int -> Sensor
makeSensor i = Sensor (fromIntegral i) (i * 10) (fromIntegral i / 2)
{-# NOINLINE makeSensor #-}

makeSample :: Int -> Sample
makeSample i = Sample (if even i then Coarse (fromIntegral i) else Fine (fromIntegral i))
{-# NOINLINE makeSample #-}

-- | A thunk with one unboxed free variable.
makeThunk :: Float -> Maybe Integer
makeThunk !x = Just (round (sin x))
{-# NOINLINE makeThunk #-}

-- | Each slice is between two copies of a text that starts with "spare".
makePacket :: Int -> IO Packet
makePacket n = do
  let surround spare text = reverse spare ++ text ++ reverse spare
      spareWord = makeSecret "ev-eraps"
      numbers = [spareWord, fromIntegral n, fromIntegral n + 1, spareWord]
  fullText <- evaluate (Text.pack (surround "txet-eraps" "title"))
  malloced <- B.unsafePackMallocCStringLen =<< newCStringLen (surround "paeh-eraps" "bodyend")
  unboxed <- evaluate (Unboxed.fromList numbers)
  storable <- evaluate (Storable.fromList numbers)
  pointer <- newForeignPtr finalizerFree =<< newArray [7, 8, 9]
  evaluate
    Packet
      { title = takeText 5 (dropText 10 fullText),
        header = B.take 6 (B.drop 10 (B.pack (surround "etyb-eraps" "header"))),
        body = B.take 4 (B.drop 10 malloced),
        weights = Unboxed.slice 1 2 unboxed,
        counts = Storable.slice 1 2 storable,
        foreignCounts = Storable.unsafeFromForeignPtr0 pointer 3,
        trailer = Trailer (B.take 3 (B.drop 14 malloced)),
        sensors = Map.fromList [(i, makeSensor i) | i <- [1 .. n]]
      }
{-# NOINLINE makePacket #-}

-- | Opaque, so that stream fusion does not copy the slice.
takeText, dropText :: Int -> Text.Text -> Text.Text
takeText = Text.take
{-# NOINLINE takeText #-}
dropText = Text.drop
{-# NOINLINE dropText #-}

announce :: String -> a -> IO ()
announce name value = do
  pointer <- newStablePtr =<< evaluate value
  putStrLn (name ++ " sp:" ++ show (castStablePtrToPtr pointer `minusPtr` nullPtr))

main :: IO ()
main = do
  -- First, since a full snapshot saves the unwritten bytes of its live buffers.
  announce "packet" =<< makePacket 3
  fillNursery
  announce "sensors" =<< mapM (evaluate . makeSensor) [1 .. 50]
  announce "samples" =<< mapM (evaluate . makeSample) [1 .. 50]
  -- A full snapshot cannot locate a thunk's padding, so these are optional.
  arguments <- getArgs
  when (arguments == ["thunks"]) $
    announce "thunks" =<< mapM (evaluate . makeThunk . fromIntegral) [1 .. 50 :: Int]
  performMajorGC
  putStrLn "ready" >> hFlush stdout
  void isEOF
